/* The tables that a loader insists on, and of which the driver implements nothing. */
#include <level_zero/ze_api.h>

#define EMPTY_TABLE(name)                                                                          \
    ZE_DLLEXPORT ze_result_t name##ProcAddrTable(ze_api_version_t version, void *table);           \
    ze_result_t name##ProcAddrTable(ze_api_version_t version, void *table) {                       \
        (void)version;                                                                             \
        (void)table;                                                                               \
        return ZE_RESULT_SUCCESS;                                                                  \
    }

EMPTY_TABLE(zeGetDeviceExp)
EMPTY_TABLE(zeGetImage)
EMPTY_TABLE(zeGetImageExp)
EMPTY_TABLE(zeGetEventExp)
EMPTY_TABLE(zeGetKernelExp)
EMPTY_TABLE(zeGetSampler)
EMPTY_TABLE(zeGetFabricVertexExp)
EMPTY_TABLE(zeGetFabricEdgeExp)
EMPTY_TABLE(zesGetDriver)
EMPTY_TABLE(zesGetDevice)
EMPTY_TABLE(zesGetScheduler)
EMPTY_TABLE(zesGetPerformanceFactor)
EMPTY_TABLE(zesGetPower)
EMPTY_TABLE(zesGetFrequency)
EMPTY_TABLE(zesGetEngine)
EMPTY_TABLE(zesGetStandby)
EMPTY_TABLE(zesGetFirmware)
EMPTY_TABLE(zesGetMemory)
EMPTY_TABLE(zesGetFabricPort)
EMPTY_TABLE(zesGetTemperature)
EMPTY_TABLE(zesGetPsu)
EMPTY_TABLE(zesGetFan)
EMPTY_TABLE(zesGetLed)
EMPTY_TABLE(zesGetRas)
EMPTY_TABLE(zesGetDiagnostics)
EMPTY_TABLE(zetGetDevice)
EMPTY_TABLE(zetGetContext)
EMPTY_TABLE(zetGetCommandList)
EMPTY_TABLE(zetGetModule)
EMPTY_TABLE(zetGetKernel)
EMPTY_TABLE(zetGetMetricGroup)
EMPTY_TABLE(zetGetMetricGroupExp)
EMPTY_TABLE(zetGetMetric)
EMPTY_TABLE(zetGetMetricStreamer)
EMPTY_TABLE(zetGetMetricQueryPool)
EMPTY_TABLE(zetGetMetricQuery)
EMPTY_TABLE(zetGetTracerExp)
EMPTY_TABLE(zetGetDebug)
