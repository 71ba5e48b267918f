"""Motion planning and the safety state machine. Nothing here touches a file, a socket or a clock."""
