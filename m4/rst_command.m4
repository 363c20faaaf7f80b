# RST_COMMAND_FORMATS
# The options for the file formats that the commands read and write.
AC_DEFUN([RST_COMMAND_FORMATS], [
RST_OPTIONAL([hdf5], [the commands' support for HDF5 and NetCDF-4],
    [HDF5 (libhdf5-dev, hdf5-devel)],
    [RST_PROBE_LIBRARY([HDF5], [hdf5], [hdf5.h], [H5Fopen], [-lhdf5])])
RST_OPTIONAL([zip], [the commands' support for .npz], [libzip (libzip-dev, libzip-devel)],
    [RST_PROBE_LIBRARY([ZIP], [libzip], [zip.h], [zip_open], [-lzip])])
RST_OPTIONAL([json], [the commands' support for safetensors],
    [Jansson (libjansson-dev, jansson-devel)],
    [RST_PROBE_LIBRARY([JSON], [jansson], [jansson.h], [json_loadb], [-ljansson])])
])
