import mujoco

from forca_sim.gripper import Wsg50
from forca_sim.robot import FINGERS

FINGER = """<body><joint name="{}" type="slide" armature="1" range="0 0.06" solreflimit="0.004 1" solimplimit="0.99 0.999 0.001"/>
<geom size="0.01" mass="0.04" contype="0"/></body>"""
MODEL = f"""<mujoco><option timestep="0.002" gravity="0 0 0" integrator="implicitfast"/>
<worldbody>{"".join(map(FINGER.format, FINGERS))}</worldbody>
<tendon><fixed name="opening">{"".join(f'<joint joint="{name}" coef="1"/>' for name in FINGERS)}</fixed></tendon>
<actuator><position name="grip" tendon="opening" kp="20000" kv="200" forcerange="-20 20"/></actuator></mujoco>"""


class Fingers:
    """The twin's firmware on two bare fingers, which step far faster than a whole cell."""

    def __init__(self, limits=None):
        self.model = mujoco.MjModel.from_xml_string(MODEL)
        self.data = mujoco.MjData(self.model)
        self.device = Wsg50(limits)
        self.device.attach(self.model, self.data)
        self.device.reset(0.08)
        mujoco.mj_forward(self.model, self.data)

    def put_part(self, width):
        self.model.jnt_range[:, 0] = width / 2

    def step(self, ticks):
        for _ in range(ticks):
            self.device.step()
            mujoco.mj_step(self.model, self.data)

    @property
    def width(self):
        return self.data.qpos.sum()

    @property
    def force(self):
        return -self.data.actuator_force[0]
