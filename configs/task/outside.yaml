_target_: jaxevo.tasks.outside.outside
_unsaved_: [command, address]
_resumable_: [command, address, copies, timeout, echo]
command: ""  # A program to start, which speaks on its standard input and output. It is never given to a shell.
address: ""  # Or HOST:PORT of one that is running; several with commas between.
copies: 1  # Children, or connections to each address.
timeout: 10.0  # Seconds for the greeting, and for each answer.
echo: false  # Show every line of the conversation on standard error.
cases: 8  # A generation's cases, drawn anew if the world has more.
validation: 256  # Cases that a solution must pass.

search:  # Every run is a conversation, so fewer are spent.
  population: 100
  shrink: 1
