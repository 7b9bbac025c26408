import sys

from phenomine.cli import main

sys.exit(main())
