<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!-- The D-Bus API of sandboxd. docs/dbus.md describes the options, errors and results. -->
<node>
  <!-- At /io/sandboxd/Supervisor1, beside org.freedesktop.DBus.ObjectManager. -->
  <interface name="io.sandboxd.Supervisor1.Manager">
    <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="const"/>
    <method name="CreateSandbox">
      <arg name="name" type="s" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="path" type="o" direction="out"/>
    </method>
    <method name="AcquireSandbox">
      <arg name="name" type="s" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="path" type="o" direction="out"/>
      <arg name="created" type="b" direction="out"/>
    </method>
    <method name="ReleaseSandbox">
      <arg name="name" type="s" direction="in"/>
    </method>
    <method name="TerminateSandbox">
      <arg name="name" type="s" direction="in"/>
    </method>
    <method name="GetSandbox">
      <arg name="name" type="s" direction="in"/>
      <arg name="path" type="o" direction="out"/>
    </method>
    <method name="FindSandbox">
      <arg name="prefix" type="s" direction="in"/>
      <arg name="name" type="s" direction="out"/>
    </method>
    <method name="GetSandboxByPID">
      <arg name="pid" type="u" direction="in"/>
      <arg name="path" type="o" direction="out"/>
    </method>
    <method name="ListSandboxes">
      <arg name="sandboxes" type="a(ssso)" direction="out"/>
    </method>
    <signal name="SandboxNew">
      <arg name="name" type="s"/>
      <arg name="path" type="o"/>
    </signal>
    <signal name="SandboxRemoved">
      <arg name="name" type="s"/>
      <arg name="path" type="o"/>
      <arg name="result" type="s"/>
    </signal>
    <property name="Version" type="s" access="read"/>
    <property name="McpSocket" type="s" access="read"/>
    <property name="SandboxesMax" type="u" access="read"/>
  </interface>

  <!-- At /io/sandboxd/Supervisor1/sandbox/<escaped name>. A property that changes emits PropertiesChanged. -->
  <interface name="io.sandboxd.Supervisor1.Sandbox">
    <method name="Terminate"/>
    <method name="GetEnvironment">
      <arg name="environment" type="as" direction="out"/>
    </method>
    <method name="TakeOver"/>
    <method name="HandBack"/>
    <method name="GetUsage">
      <arg name="usage" type="a{sv}" direction="out"/>
    </method>
    <property name="Name" type="s" access="read"/>
    <property name="State" type="s" access="read"/>
    <property name="Client" type="s" access="read"/>
    <property name="Unit" type="s" access="read"/>
    <property name="Display" type="s" access="read"/>
    <property name="Backend" type="s" access="read"/>
    <property name="Width" type="u" access="read"/>
    <property name="Height" type="u" access="read"/>
    <property name="Leader" type="u" access="read"/>
    <property name="Keeper" type="u" access="read"/>
    <property name="Holders" type="au" access="read"/>
    <property name="McpSocket" type="s" access="read"/>
    <property name="Home" type="s" access="read"/>
    <property name="Workspace" type="s" access="read"/>
    <property name="Containment" type="s" access="read"/>
    <property name="Confinement" type="s" access="read"/>
    <property name="Exposures" type="as" access="read"/>
    <property name="TakenOver" type="b" access="read"/>
    <property name="Recording" type="s" access="read"/>
    <property name="Timestamp" type="t" access="read"/>
    <property name="LastActivity" type="t" access="read"/>
  </interface>
</node>
