import unittest

from rooms.diary import Diary
from rooms.errors import Clash
from rooms.slots import Slot


class DiaryTest(unittest.TestCase):
    def setUp(self):
        self.diary = Diary(["attic", "cellar"])
        self.diary.book("attic", Slot(600, 660), "sales")

    def test_clash(self):
        with self.assertRaises(Clash):
            self.diary.book("attic", Slot(630, 690), "legal")

    def test_agenda_is_in_time_order(self):
        self.diary.book("attic", Slot(480, 510), "support")
        self.assertEqual(self.diary.agenda("attic"), ["support", "sales"])

    def test_cancel(self):
        self.diary.cancel("attic", Slot(600, 660))
        self.assertEqual(self.diary.agenda("attic"), [])

    def test_mean_length(self):
        self.diary.book("attic", Slot(480, 510), "support")
        self.assertEqual(self.diary.mean_length("attic"), 45)
