from feynman_contracts.evaluation.suites.http import *
