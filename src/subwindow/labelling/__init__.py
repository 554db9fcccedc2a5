"""The labelling page and its server.

page/ ⇄ guard → api → store → files that `read_dataset` reads
                    → assistant → the detector's learner
                    → training → a model, and its tables of the folder
"""
