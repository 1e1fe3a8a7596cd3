"""The topics and services by which a person takes part. Each service answers at once."""

from forca_skills.topics import Endpoint, Topic

_TRIGGER = "std_srvs/srv/Trigger"

QUESTION = Topic("/forca/operator/question", "forca_msgs/msg/Question", "latched")
ANSWER = Endpoint("/forca/operator/answer", "forca_msgs/srv/Answer")
SHOW_QUESTION = Endpoint("/forca/operator/show_question", _TRIGGER)
RETREAT = Endpoint("/forca/operator/release_and_retreat", _TRIGGER)
PROGRESS = Topic("/forca/operator/progress", "forca_msgs/msg/Progress", "reliable")
FORCE_LIMIT = Topic("/forca/operator/force_limit", "std_msgs/msg/Float64", "latched")
START = Endpoint("/forca/agent/start", "forca_msgs/srv/Start")
CANCEL = Endpoint("/forca/agent/cancel", _TRIGGER)

ASK = Endpoint("/forca/runner/ask", "forca_msgs/action/Ask")
"""For the agent, which can put a question but never answer one."""
