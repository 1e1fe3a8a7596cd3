"""The nodes next to the hardware. They translate; the core decides."""
