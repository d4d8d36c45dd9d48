"""The usual names of tests and of the scripts that run them, as patterns in .gitignore's form."""

TESTS = """
    test/ tests/ __tests__/ __snapshots__/ testdata/ test_* test-*.*js test.*js test.ts test.py tests.py
    *_test.* *_spec.rb *.test.* *.spec.* *.bats *Test.java *Tests.cs
"""
TEST_SCRIPTS = """
    conftest.py check.sh check[-_]*.sh test*.sh verify*.sh run[-_]test* runtests* /check.py /check.*js
"""
