<library path=".">
  <class name="Forca" type="forca_cli.panel.plugin.ForcaPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Start, watch, approve and stop forca's runs.</description>
    <qtgui>
      <group>
        <label>Robot Tools</label>
        <icon type="theme">folder</icon>
      </group>
      <label>forca</label>
      <icon type="theme">applications-engineering</icon>
      <statustip>Start, watch, approve and stop forca's runs.</statustip>
    </qtgui>
  </class>
</library>
