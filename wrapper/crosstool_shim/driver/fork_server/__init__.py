"""One Python for a whole `shim run`, which is forked for each call that the launcher can't answer.

It holds modules and compiled patterns, and nothing that a call has read. launcher/fork_server.h is the other side:

1. The launcher connects. It sends a pipe that it never writes to, all its descriptors and their numbers, its words and
   its variables.
2. The fork takes its place. If it can't, it ends, and the launcher starts a new Python. Otherwise it sends its id.
3. The launcher sends one byte, and forwards signals from then on. Before that byte, either side may give up.
4. The fork answers the call, and sends a status or a program to run. It is killed when that pipe closes.
"""

#: The server's only argument.
WORD = "--fork-server"
#: Beside the run's journal.
SOCKET_SUFFIX = ".socket"
#: The server's descriptors: its socket, and a pipe that closes when the run ends.
LISTENER, RUN = 3, 4
