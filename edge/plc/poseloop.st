(* poseloop for a PLC, in IEC 61131-3 Structured Text. See docs/plc.md.

   Have your Modbus client fill the first group of POSELOOP_REF from input registers 0-124, in one
   request, and write the second group to holding registers 1-32, in one request, on one connection
   that stays open. The names are those of `poseloop registers --tags`.

   This is no safety function. Wire the emergency stop to the drives. *)

TYPE POSELOOP_REF :
STRUCT
    (* Read *)
    map_version : UINT;
    status : UINT;
    cycle : UDINT;
    pose : ARRAY [1..6] OF LREAL;
    test_integer : UDINT;
    boot_id : UDINT;
    state : UINT;
    sequence : UINT;
    progress : UINT;
    cause : UINT;
    subject : UINT;
    fault : UINT;
    commander : UINT;

    (* Written *)
    command_stop : UINT;
    command_heartbeat : UINT;
    command_hold : UINT;
    command_sequence : UINT;
    command_code : UINT;
    command_speed : REAL;
    command_values : ARRAY [1..6] OF LREAL;
    command_actuator : UINT;

    (* Kept by the function blocks *)
    InCommand : BOOL;
    Occupied : BOOL;
END_STRUCT
END_TYPE

(* Call once every scan, before any POSELOOP_Command. It watches the runtime's cycle counter, because
   a Modbus client keeps its last values when the cable is pulled. *)
FUNCTION_BLOCK POSELOOP_Link
VAR_IN_OUT
    Platform : POSELOOP_REF;
END_VAR
VAR_INPUT
    Enable : BOOL; (* Take command. FALSE leaves it to another client; Stop still works. *)
    Stop : BOOL;
    Hold : BOOL; (* Hold-to-run, for homing and recovery. *)
    Timeout : TIME := T#200MS; (* Longer than two polls, and than two control periods. *)
END_VAR
VAR_OUTPUT
    Alive : BOOL;
    PoseValid : BOOL; (* Use Platform.pose only while this is TRUE. *)
    InCommand : BOOL;
END_VAR
VAR
    LastCycle : UDINT;
    Scanned : BOOL;
    Counted : BOOL;
    Advanced : BOOL;
    Standstill : TON;
END_VAR

(* The first value may be a retained one, so only a change counts. *)
Advanced := Scanned AND (Platform.cycle <> LastCycle);
Counted := Counted OR Advanced;
Scanned := TRUE;
LastCycle := Platform.cycle;
Standstill(IN := NOT Advanced, PT := Timeout);

Alive := Counted AND NOT Standstill.Q AND (Platform.map_version = 1) AND (Platform.test_integer = 16#12345678);
PoseValid := Alive AND (Platform.status = 1);
InCommand := Enable AND Alive AND (Platform.commander = 1);
Platform.InCommand := InCommand;

(* A PLC that cannot see the platform lets its heartbeat stop, and so stops the motion. *)
IF Enable AND Alive THEN
    Platform.command_heartbeat := (Platform.command_heartbeat MOD 65535) + 1;
END_IF;
Platform.command_stop := BOOL_TO_UINT(Stop);
Platform.command_hold := BOOL_TO_UINT(Hold AND Enable);
END_FUNCTION_BLOCK

(* Sends one command on a rising edge of Execute. Exactly one of Busy, Done, CommandAborted and Error
   follows. A result stays while Execute does, and for one scan at least.

   ErrorID is the runtime's cause, or:
   1000  The link is down, or another client is in command.
   1001  Another POSELOOP_Command is busy. STOP (code 3) goes ahead, and aborts the other.
   1002  The runtime restarted or the connection was remade. The command will not be repeated.
   1003  The runtime did not echo the command within Timeout. *)
FUNCTION_BLOCK POSELOOP_Command
VAR_IN_OUT
    Platform : POSELOOP_REF;
END_VAR
VAR_INPUT
    Execute : BOOL;
    Code : UINT;
    Values : ARRAY [1..6] OF LREAL;
    Actuator : UINT;
    Speed : REAL;
    Timeout : TIME := T#1S;
END_VAR
VAR_OUTPUT
    Busy : BOOL;
    Done : BOOL;
    CommandAborted : BOOL;
    Error : BOOL;
    ErrorID : UINT;
    Subject : UINT;
END_VAR
VAR
    (* TRUE at first, so that an Execute that is high when the PLC starts sends nothing. *)
    WasExecuting : BOOL := TRUE;
    BootID : UDINT;
    Sequence : UINT;
    Echoed : BOOL;
    Unanswered : TON;
END_VAR

IF NOT Execute AND NOT Busy THEN
    Done := FALSE;
    CommandAborted := FALSE;
    Error := FALSE;
    ErrorID := 0;
    Subject := 0;
END_IF;

Echoed := Platform.sequence = Platform.command_sequence;
Unanswered(IN := Busy AND NOT Echoed, PT := Timeout);

IF Busy AND (Platform.command_sequence <> Sequence) THEN
    (* A STOP has taken the command block, so what is echoed from now on is not ours. *)
    Busy := FALSE;
    CommandAborted := TRUE;
    ErrorID := 30;
ELSIF Busy THEN
    IF NOT Platform.InCommand THEN
        ErrorID := 1000;
    ELSIF (Platform.boot_id <> BootID) OR (Echoed AND (Platform.progress = 0)) THEN
        ErrorID := 1002;
    ELSIF Unanswered.Q THEN
        ErrorID := 1003;
    ELSIF Echoed AND (Platform.progress >= 3) THEN
        Done := Platform.progress = 3;
        CommandAborted := Platform.progress = 4;
        ErrorID := Platform.cause;
        Subject := Platform.subject;
    END_IF;
    Error := (ErrorID <> 0) AND NOT Done AND NOT CommandAborted;
    IF Done OR CommandAborted OR Error THEN
        Busy := FALSE;
        Platform.Occupied := FALSE;
        (* A command that has not arrived yet must never arrive. *)
        Platform.command_code := 0;
    END_IF;
ELSIF Execute AND NOT WasExecuting THEN
    Done := FALSE;
    CommandAborted := FALSE;
    Subject := 0;
    IF NOT Platform.InCommand OR (NOT Echoed AND (Code <> 3)) THEN
        ErrorID := 1000;
    ELSE
        ErrorID := 0;
    END_IF;
    IF Platform.Occupied AND (Code <> 3) THEN
        ErrorID := 1001;
    END_IF;
    Error := ErrorID <> 0;
    IF NOT Error THEN
        Platform.command_code := Code;
        Platform.command_values := Values;
        Platform.command_actuator := Actuator;
        Platform.command_speed := Speed;
        Platform.command_sequence := (Platform.command_sequence MOD 65535) + 1;
        Sequence := Platform.command_sequence;
        Platform.Occupied := TRUE;
        BootID := Platform.boot_id;
        Busy := TRUE;
    END_IF;
END_IF;
WasExecuting := Execute;
END_FUNCTION_BLOCK
