import unittest

from rooms.slots import Slot


class ClockRangeTest(unittest.TestCase):
    def refused(self, *texts):
        for text in texts:
            with self.assertRaises(ValueError, msg=text):
                Slot.parse(text)

    def test_minutes_above_59_in_the_start(self):
        self.refused("09:60-11:00", "09:75-12:00", "09:75-26:00")

    def test_minutes_above_59_in_the_end(self):
        self.refused("09:00-10:60", "09:00-10:99", "22:00-23:60")

    def test_59_minutes_are_accepted(self):
        self.assertEqual(Slot.parse("08:59-23:59"), Slot(539, 1439))

    def test_midnight_is_accepted_as_an_end(self):
        self.assertEqual(Slot.parse("22:00-24:00"), Slot(1320, 1440))
        self.assertEqual(Slot.parse("00:00-24:00"), Slot(0, 1440))

    def test_minutes_past_24_are_refused(self):
        self.refused("22:00-24:01", "22:00-24:30", "22:00-24:59")

    def test_hours_past_24_are_refused(self):
        self.refused("22:00-25:00", "09:00-26:00", "09:00-99:00")

    def test_a_start_off_the_clock_is_refused(self):
        self.refused("25:00-10:00", "24:30-24:00")
