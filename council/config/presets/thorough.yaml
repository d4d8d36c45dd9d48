description: An independent tester, a repair for each patch that fails, and a round of refinement.
strategy: compete
params: {tester: tester, repair: 1, refine: 1}
