"""The trained tracker."""
