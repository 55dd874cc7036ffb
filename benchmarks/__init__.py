"""Ours beside the peers, on the same work in the same run: python dev.py benchmark [NAME...]"""
