"""A study's screens for researchers and ethics boards, drawn by the code that draws them for participants."""
