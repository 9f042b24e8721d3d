from rooms.errors import BookingError, Clash


class Diary:
    """One day's bookings."""

    def __init__(self, rooms):
        self._booked = {room: {} for room in rooms}

    def book(self, room, slot, team):
        if any(slot.overlaps(other) for other in self._booked[room]):
            raise Clash(f"{room} is taken")
        self._booked[room][slot] = team

    def cancel(self, room, slot):
        if slot not in self._booked[room]:
            raise BookingError("no such booking")
        del self._booked[room][slot]

    def agenda(self, room):
        return [team for _, team in sorted(self._booked[room].items())]

    def mean_length(self, room):
        slots = self._booked[room]
        return sum(slot.length for slot in slots) / len(slots)
