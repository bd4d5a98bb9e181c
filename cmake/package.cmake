# The .deb and the tarball of `make package`.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME tenon-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR tenon)
# dpkg requires a maintainer, and the project has no address. MAINTAINER= gives make another.
set(CPACK_PACKAGE_CONTACT "The tenon project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "node autoscaler and scheduler for Kubernetes")
set(CPACK_PACKAGE_DESCRIPTION [[
tenon decides which nodes a Kubernetes cluster should have and which pods go
on them. It runs on Karpenter's NodePools and NodeClaims, previews its
decisions, and stands in for kube-scheduler and for Cluster API's core
controllers. It also works as a kubectl plugin.]])

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Beyond the libraries: authorities for AWS's endpoints, and time zones for budgets' schedules.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")

include(CPack)
