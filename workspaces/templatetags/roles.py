from django import template

from workspaces.models import Role, User, Workspace

register = template.Library()


@register.filter
def can_edit(user: User, workspace: Workspace) -> bool:
    return user.has_role(workspace, Role.EDITOR)


@register.filter
def can_manage(user: User, workspace: Workspace) -> bool:
    return user.has_role(workspace, Role.ADMIN)
