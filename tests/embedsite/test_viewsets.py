from embedsite.urls import router
from workspaces.viewsets import WorkspaceViewSet


def test_every_viewset_is_scoped_to_the_workspace_of_its_key():
    viewsets = [viewset for _, viewset, _ in router.registry]
    assert viewsets
    assert [each for each in viewsets if not issubclass(each, WorkspaceViewSet)] == []
