from logflow.stream import at_least, batches


def test_at_least(entries):
    assert [entry.second for entry in at_least(entries, 30)] == [2, 5]


class TestBatches:
    def test_even(self):
        assert list(batches(range(4), 2)) == [[0, 1], [2, 3]]

    def test_remainder(self):
        assert list(batches(range(5), 2)) == [[0, 1], [2, 3], [4]]
