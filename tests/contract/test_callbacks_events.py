from feynman_contracts.callbacks.suites.events import *
