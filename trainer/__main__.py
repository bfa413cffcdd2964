from trainer.commands.main import main

main(prog_name="softpedal-trainer")
