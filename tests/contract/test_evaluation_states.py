from feynman_contracts.evaluation.suites.states import *
