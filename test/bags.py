"""Reads bags as a viewer does, with a reader that knows neither ROS nor forca."""

import io
from contextlib import suppress

import numpy as np
from mcap.reader import make_reader
from mcap.records import Message
from mcap.stream_reader import StreamReader
from mcap_ros2.decoder import DecoderFactory
from scipy.spatial.transform import Rotation

DRAWN = ("/tf", "/recorded/display/", "/recorded/log", "/recorded/camera", "/recorded/wrist_camera")


def mcap_of(bag):
    (file,) = bag.glob("*.mcap")
    return file


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def matrix(position, quaternion):
    X = np.eye(4)
    X[:3, :3] = Rotation.from_quat([*xyz(quaternion), quaternion.w]).as_matrix()
    X[:3, 3] = xyz(position)
    return X


def readable_times(data):
    """In seconds, of the messages that a file with no end still gives."""
    times = []
    with suppress(Exception):  # Whichever record the cut falls in.
        for record in StreamReader(io.BytesIO(data)).records:
            times += [record.log_time * 1e-9] if isinstance(record, Message) else []
    return times


class Viewer:
    """`rows[topic]` holds (ns, message), in the order of time."""

    def __init__(self, bag, prefixes=DRAWN):
        self.rows = {}
        with mcap_of(bag).open("rb") as file:
            reader = make_reader(file, decoder_factories=[DecoderFactory()])
            summary = reader.get_summary()
            self.start = summary.statistics.message_start_time
            self.end = summary.statistics.message_end_time
            names = [c.topic for c in summary.channels.values() if c.topic.startswith(prefixes)]
            for _, channel, record, message in reader.iter_decoded_messages(names):
                self.rows.setdefault(channel.topic, []).append((record.log_time, message))

    def all(self, topic):
        return [message for _, message in self.rows[topic]]

    def at(self, topic, ns):
        """All that a viewer has of a topic after a seek: its last message."""
        return [message for time, message in self.rows[topic] if time <= ns][-1]

    def links(self, ns):
        return [*self.at("/tf_static", ns).transforms, *self.at("/tf", ns).transforms]

    def in_world(self, frame, ns):
        links, X = {link.child_frame_id: link for link in self.links(ns)}, np.eye(4)
        while frame != "world":
            link = links.pop(frame)
            X = matrix(link.transform.translation, link.transform.rotation) @ X
            frame = link.header.frame_id
        return X

    def placed(self, marker, ns):
        pose = matrix(marker.pose.position, marker.pose.orientation)
        return self.in_world(marker.header.frame_id, ns) @ pose

    def points(self, topic, ns):
        return np.frombuffer(self.at(topic, ns).data, "<f4").reshape(-1, 4)[:, :3]


def assert_drawn_from_start_to_end(viewer):
    messages = [message for topic in viewer.rows for message in viewer.all(topic)]
    parts = [part for message in messages for part in getattr(message, "markers", [message])]
    frames = {part.header.frame_id for part in parts if hasattr(part, "header")}
    frames |= {link.child_frame_id for link in viewer.links(viewer.end)}
    assert {"tool_tip", "tool0_controller", "camera_color_optical_frame"} <= frames
    for ns in (viewer.start, viewer.end):
        assert all(np.isfinite(viewer.in_world(frame, ns)).all() for frame in frames)
        stamps = [link.header.stamp for link in viewer.at("/tf", ns).transforms]
        assert {stamp.sec * 10**9 + stamp.nanosec for stamp in stamps} == {ns}
        assert viewer.at("/recorded/display/robot", ns).markers
    assert len(viewer.points("/recorded/display/scene", viewer.end)) > 10_000
