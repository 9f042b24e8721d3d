"""The sandbox `srt`: Anthropic's sandbox runtime, which is Seatbelt on a Mac."""
