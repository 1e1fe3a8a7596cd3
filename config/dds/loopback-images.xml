<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on 127.0.0.1 and shared memory, and nowhere else. Only image publishers get the large
     segment, because every process takes one and a container's /dev/shm may hold just 64 MB. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>lo</transport_id>
      <type>UDPv4</type>
      <!-- Ten nodes that start together overflow the usual buffer with their discovery. -->
      <receiveBufferSize>4194304</receiveBufferSize>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="forca" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>memory</transport_id><transport_id>lo</transport_id></userTransports>
      <builtin>
        <!-- The kernel may cap that buffer, and a lost greeting would next be sent after 3 s. -->
        <discovery_config>
          <initialAnnouncements>
            <count>20</count><period><sec>0</sec><nanosec>150000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
