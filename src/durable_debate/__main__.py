from durable_debate.cli import main

main()
