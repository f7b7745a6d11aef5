"""Turns the fix that a model wrote into the replacement of whole lines, or into nothing.

A wrong patch does harm, and a missing one does little. So each step gives None when in doubt.
"""
