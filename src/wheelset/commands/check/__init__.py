"""`wheelset check`: is a wheel valid, loadable and truthfully tagged?"""
