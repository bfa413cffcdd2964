from edge.commands.main import main

main(prog_name="softpedal")
