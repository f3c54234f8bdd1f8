from feynman_contracts.callbacks.suites.timers import *
