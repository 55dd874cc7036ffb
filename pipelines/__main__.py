from motherlode.pipelines.command import main

main()
