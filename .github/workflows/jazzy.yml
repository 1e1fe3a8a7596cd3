# The suite on ROS 2 Jazzy from apt, where the tests against the real ROS packages do not skip.
# This workflow has passed actionlint, and has not run yet.
name: jazzy

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: jazzy-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: ros:jazzy-ros-base
      options: --shm-size 1g --init
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Ubuntu's Chromium is a snap, which a container cannot run, so the report's browser test skips.
      - name: Install system and ROS packages
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          apt-get update -qq
          apt-get upgrade -y -qq
          apt-get install -y -qq --no-install-recommends \
            cmake g++ make libseccomp2 libegl1 libegl-mesa0 libgl1-mesa-dri python3-venv python3-dev \
            xvfb fonts-dejavu-core nodejs npm \
            ros-jazzy-rosbag2-py ros-jazzy-rosbag2-storage-mcap ros-jazzy-tf-transformations \
            ros-jazzy-moveit-py ros-jazzy-moveit-planners-ompl \
            ros-jazzy-rqt-gui ros-jazzy-rqt-gui-py \
            ros-jazzy-ur-robot-driver ros-jazzy-realsense2-camera
          git config --global --add safe.directory "$GITHUB_WORKSPACE"

      - name: Fail if a contract test would skip
        run: |
          source /opt/ros/jazzy/setup.bash
          ./forca --dev python -c 'import moveit.planning, rosbag2_py, rqt_gui_py.plugin, tf_transformations'
          ros2 pkg prefix ur_robot_driver
          ros2 pkg prefix realsense2_camera

      - name: Test
        run: |
          source /opt/ros/jazzy/setup.bash
          make suite
