from feynman_contracts.callbacks.suites.lifecycle import *
