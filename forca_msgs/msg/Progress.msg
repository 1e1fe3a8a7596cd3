# One step of a run, whoever started it. The phase `ended` is the last, and `retreat` is no run's.
uint32 rollout
string phase
string text
string run_dir
