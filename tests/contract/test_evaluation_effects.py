from feynman_contracts.evaluation.suites.effects import *
