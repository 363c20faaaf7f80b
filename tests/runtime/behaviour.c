/* The runtime's tests that can share a process. */
#include "fixture.h"

int main(void) {
    use_mock_plugins();
    return test_devices() + test_queues() + test_buffers() + test_workspace() + test_interop() +
               test_stress() !=
           0;
}
