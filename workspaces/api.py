"""Authenticates an API call by its key, and checks the key's role and rate."""

from typing import cast

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from rest_framework import exceptions, permissions
from rest_framework.authentication import TokenAuthentication
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from core.rate_limits import Limit
from workspaces.models import ApiKey, Role, Workspace


class KeyAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[AnonymousUser, ApiKey]:
        if found := ApiKey.find(key):
            return AnonymousUser(), found
        raise exceptions.AuthenticationFailed("This key is unknown or has been revoked.")


class RoleAllows(permissions.BasePermission):
    message = "This key can only read. Changes need an editor's or an admin's key."
    to_read, to_change = Role.VIEWER, Role.EDITOR

    def has_permission(self, request: Request, view: object) -> bool:
        needed = self.to_read if request.method in permissions.SAFE_METHODS else self.to_change
        return isinstance(request.auth, ApiKey) and request.auth.role in needed.and_above()


class AdminChanges(RoleAllows):
    message = "This change needs an admin's key."
    to_change = Role.ADMIN


class AdminsOnly(RoleAllows):
    message = "This needs an admin's key."
    to_read = to_change = Role.ADMIN


class KeyOrLogin(permissions.BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:
        return request.successful_authenticator is not None


class KeyThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: object) -> bool:
        if not isinstance(request.auth, ApiKey):
            return True
        self.limit = Limit(f"key {request.auth.digest}", settings.CALLS_A_MINUTE, 60)
        return self.limit.take()

    def wait(self) -> float:
        return self.limit.seconds_left


def workspace_of(request: Request) -> Workspace:
    return cast(ApiKey, request.auth).workspace
