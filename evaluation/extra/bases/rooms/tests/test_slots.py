import unittest

from rooms.slots import Slot


class SlotTest(unittest.TestCase):
    def test_parse(self):
        self.assertEqual(Slot.parse("09:30-11:00"), Slot(570, 660))

    def test_length(self):
        self.assertEqual(Slot(570, 660).length, 90)

    def test_overlaps(self):
        for other, expected in [
            (Slot(0, 30), False),
            (Slot(90, 150), True),
            (Slot(120, 180), False),
        ]:
            with self.subTest(other=other):
                self.assertEqual(Slot(60, 120).overlaps(other), expected)
