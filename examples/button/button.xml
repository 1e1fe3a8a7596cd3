<mujoco>
  <worldbody>
    <body name="box" pos="$x $y 0.03">
      <geom type="box" size="0.04 0.04 0.03" rgba="0.9 0.8 0.2 1"/>
      <body name="button" pos="0 0 0.04" gravcomp="1">
        <joint name="button" type="slide" axis="0 0 -1" range="0 0.005" stiffness="$spring"
               damping="10" armature="0.2" solreflimit="0.005 1"/>
        <geom type="cylinder" size="0.016 0.01" rgba="0.8 0.1 0.1 1" mass="0.02"/>
      </body>
    </body>
  </worldbody>
  <contact><exclude body1="box" body2="button"/></contact>
</mujoco>
