from feynman_contracts.callbacks.suites.webhook import *
