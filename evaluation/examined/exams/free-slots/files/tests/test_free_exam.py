import unittest

from rooms.diary import Diary
from rooms.slots import Slot

OFFICE = Slot(540, 1020)


def free(*bookings, within=OFFICE):
    diary = Diary(["attic"])
    for start, end in bookings:
        diary.book("attic", Slot(start, end), "sales")
    return diary.free("attic", within)


class FreeTest(unittest.TestCase):
    def test_no_bookings(self):
        self.assertEqual(free(), [OFFICE])

    def test_gaps_are_in_time_order(self):
        self.assertEqual(
            free((800, 860), (600, 660)),
            [Slot(540, 600), Slot(660, 800), Slot(860, 1020)],
        )

    def test_no_gap_between_touching_bookings(self):
        self.assertEqual(free((600, 660), (660, 700)), [Slot(540, 600), Slot(700, 1020)])

    def test_no_gap_at_booked_edges(self):
        self.assertEqual(free((540, 600), (960, 1020)), [Slot(600, 960)])

    def test_bookings_across_the_edges(self):
        self.assertEqual(free((500, 570), (1000, 1100)), [Slot(570, 1000)])

    def test_bookings_before_the_hours(self):
        self.assertEqual(free((300, 360), (400, 460)), [OFFICE])

    def test_bookings_after_the_hours(self):
        self.assertEqual(free((1100, 1160), (1320, 1440)), [OFFICE])

    def test_fully_booked(self):
        self.assertEqual(free((540, 1020)), [])
        self.assertEqual(free((0, 1440)), [])

    def test_a_gap_of_one_minute(self):
        self.assertEqual(free((540, 700), (701, 1020)), [Slot(700, 701)])

    def test_empty_hours_have_no_gap(self):
        self.assertEqual(free(within=Slot(600, 600)), [])

    def test_only_this_rooms_standing_bookings_count(self):
        diary = Diary(["attic", "cellar"])
        diary.book("cellar", Slot(600, 660), "legal")
        diary.book("attic", Slot(700, 760), "sales")
        diary.cancel("attic", Slot(700, 760))
        self.assertEqual(diary.free("attic", OFFICE), [OFFICE])
