import pytest

from council.store.scripts import in_order


def test_arguments_are_put_in_the_order_of_the_scripts_header():
    arguments = {"steps": ["a", "b"], "token": "t", "transcript": "T", "leg": "L"}
    assert in_order("rewrite", arguments) == (["L", "T"], ["t", "a", "b"])


@pytest.mark.parametrize("arguments", [{"model": "m"}, {"model": "m", "ms": 1, "seconds": 1}])
def test_a_missing_or_stray_argument_is_refused(arguments):
    with pytest.raises(TypeError, match=r"cool_down\.lua takes model, ms"):
        in_order("cool_down", arguments)
