import unittest

from rooms.diary import Diary
from rooms.errors import BookingError, Clash
from rooms.slots import Slot


def limited():
    diary = Diary(["attic", "cellar"], daily_limit=90)
    diary.book("attic", Slot(600, 660), "sales")
    return diary


class DailyLimitTest(unittest.TestCase):
    def test_exactly_the_limit_is_allowed(self):
        diary = limited()
        diary.book("attic", Slot(700, 730), "sales")
        self.assertEqual(diary.agenda("attic"), ["sales", "sales"])

    def test_a_minute_over_is_refused(self):
        diary = limited()
        with self.assertRaises(BookingError):
            diary.book("attic", Slot(700, 731), "sales")
        self.assertEqual(diary.agenda("attic"), ["sales"])

    def test_all_rooms_count_together(self):
        diary = limited()
        diary.book("cellar", Slot(600, 620), "sales")
        with self.assertRaises(BookingError):
            diary.book("cellar", Slot(700, 711), "sales")

    def test_the_error_is_a_new_kind(self):
        with self.assertRaises(BookingError) as caught:
            limited().book("cellar", Slot(700, 791), "legal")
        self.assertIsNot(type(caught.exception), BookingError)
        self.assertNotIsInstance(caught.exception, Clash)

    def test_each_team_has_its_own_allowance(self):
        diary = limited()
        diary.book("attic", Slot(700, 790), "legal")
        self.assertEqual(diary.agenda("attic"), ["sales", "legal"])

    def test_cancelled_bookings_do_not_count(self):
        diary = limited()
        diary.cancel("attic", Slot(600, 660))
        diary.book("cellar", Slot(700, 790), "sales")
        self.assertEqual(diary.agenda("cellar"), ["sales"])

    def test_refused_bookings_do_not_count(self):
        diary = limited()
        with self.assertRaises(Clash):
            diary.book("attic", Slot(610, 630), "sales")
        with self.assertRaises(BookingError):
            diary.book("cellar", Slot(700, 760), "sales")
        diary.book("cellar", Slot(700, 730), "sales")
        self.assertEqual(diary.agenda("cellar"), ["sales"])

    def test_a_limit_of_zero_allows_nothing(self):
        diary = Diary(["attic"], daily_limit=0)
        with self.assertRaises(BookingError):
            diary.book("attic", Slot(600, 601), "sales")

    def test_no_limit_by_default(self):
        diary = Diary(["attic", "cellar"])
        diary.book("attic", Slot(0, 1440), "sales")
        diary.book("cellar", Slot(0, 1440), "sales")
        self.assertEqual(diary.agenda("cellar"), ["sales"])
