import sys

from crosstool_shim.entry import main

main("shim", sys.argv[1:])
