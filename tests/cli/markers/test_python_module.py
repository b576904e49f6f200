"""The Python markers leave a program as it was, measured or not."""

import functools
import inspect
import pickle
import weakref

import pytest


def test_a_marked_function_is_still_itself(jobwatt_module):
    def scale(value: int, by: int = 2) -> int:
        """Multiply."""
        return value * by

    marked = jobwatt_module.region(scale)
    assert (marked(3), marked(3, by=5)) == (6, 15)
    assert (marked.__name__, marked.__doc__) == ("scale", "Multiply.")
    assert inspect.signature(marked) == inspect.signature(scale)
    assert weakref.ref(marked)() is marked
    with pytest.raises(TypeError, match="missing 1 required"):
        marked()


def test_methods_bind_as_before(jobwatt_module):
    region = jobwatt_module.region

    class Model:
        plain = region(lambda self: self)
        of_class = region(classmethod(lambda cls: cls))
        static = region("named")(staticmethod(lambda value: value))
        builtin = region(abs)
        partial = staticmethod(region(functools.partial(max, 4)))

    model = Model()
    assert (model.plain(), model.of_class(), model.static(1)) == (model, Model, 1)
    assert (model.builtin(-2), model.partial(3)) == (2, 4)


def test_sync_is_not_called_outside_a_run(jobwatt_module):
    calls = []
    with jobwatt_module.region("step", sync=lambda: calls.append(1)):
        assert not jobwatt_module.measured()
    assert calls == []


def test_regions_and_counters_can_be_pickled(jobwatt_module):
    region, counter = pickle.loads(
        pickle.dumps((jobwatt_module.region("a"), jobwatt_module.Counter("a:b:c", "int64")))
    )
    assert counter.__reduce__()[1] == ("a:b:c", "int64")
    assert region.__reduce__()[1] == ("a", None)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda m: m.Region(), TypeError, "call jobwatt.region"),
        (lambda m: m.region(3), TypeError, "a name or a function, not 3"),
        (lambda m: m.region("x", sync=True), TypeError, "sync must be a function"),
        (lambda m: m.region("x", synch=None), TypeError, "and sync="),
        (lambda m: m.region().__enter__(), TypeError, "needs a name"),
        (lambda m: m.region(""), ValueError, "cannot be empty"),
        (lambda m: m.Counter("a:b:c", "long"), ValueError, "int32, int64, float or double"),
        (lambda m: m.Counter("a:b:c").add("1"), TypeError, "real number"),
    ],
)
def test_mistakes_are_named(jobwatt_module, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(jobwatt_module)
