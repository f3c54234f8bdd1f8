from feynman_contracts.evaluation.suites.cards import *
