import unittest

from rooms.diary import Diary
from rooms.errors import BookingError, Clash
from rooms.slots import Slot

SALES = Slot(600, 660)
LEGAL = Slot(720, 780)


class MoveTest(unittest.TestCase):
    def setUp(self):
        self.diary = Diary(["attic", "cellar"])
        self.diary.book("attic", SALES, "sales")
        self.diary.book("attic", LEGAL, "legal")

    def assert_sales_is_at(self, slot):
        self.assertEqual(sorted(self.diary.agenda("attic")), ["legal", "sales"])
        self.diary.cancel("attic", slot)
        self.assertEqual(self.diary.agenda("attic"), ["legal"])

    def test_move_keeps_the_team(self):
        self.diary.move("attic", SALES, Slot(900, 930))
        self.assertEqual(self.diary.agenda("attic"), ["legal", "sales"])
        self.assert_sales_is_at(Slot(900, 930))

    def test_move_may_overlap_its_own_old_time(self):
        self.diary.move("attic", SALES, Slot(615, 675))
        self.assert_sales_is_at(Slot(615, 675))

    def test_move_to_the_same_time(self):
        self.diary.move("attic", SALES, Slot(600, 660))
        self.assert_sales_is_at(SALES)

    def test_move_up_against_another_booking(self):
        self.diary.move("attic", SALES, Slot(660, 720))
        self.assert_sales_is_at(Slot(660, 720))

    def test_other_rooms_do_not_clash(self):
        self.diary.book("cellar", Slot(900, 960), "support")
        self.diary.move("attic", SALES, Slot(900, 960))
        self.assert_sales_is_at(Slot(900, 960))
        self.assertEqual(self.diary.agenda("cellar"), ["support"])

    def test_clash_keeps_the_original(self):
        with self.assertRaises(Clash):
            self.diary.move("attic", SALES, Slot(645, 735))
        self.assert_sales_is_at(SALES)

    def test_exactly_onto_another_booking(self):
        with self.assertRaises(Clash):
            self.diary.move("attic", SALES, LEGAL)
        self.assert_sales_is_at(SALES)

    def test_clash_with_the_teams_own_other_booking(self):
        self.diary.book("attic", Slot(660, 690), "sales")
        with self.assertRaises(Clash):
            self.diary.move("attic", SALES, Slot(615, 675))
        self.assertEqual(self.diary.agenda("attic"), ["sales", "sales", "legal"])

    def test_no_such_booking(self):
        for room, slot in [("attic", Slot(60, 120)), ("attic", Slot(600, 630)), ("cellar", SALES)]:
            with self.assertRaises(BookingError):
                self.diary.move(room, slot, Slot(900, 960))
        self.assertEqual(self.diary.agenda("cellar"), [])
        self.assert_sales_is_at(SALES)

    def test_no_such_booking_moved_to_the_same_time(self):
        with self.assertRaises(BookingError):
            self.diary.move("attic", Slot(60, 120), Slot(60, 120))
