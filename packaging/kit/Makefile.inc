## The parts of the GPU kit, which `./dev gpu-kit` puts together.
if HAVE_JSON
check_PROGRAMS += packaging/kit/record
packaging_kit_record_SOURCES = packaging/kit/record.c
packaging_kit_record_LDADD = $(JSON_LIBS)
endif
EXTRA_DIST += packaging/kit/list_cases.py packaging/kit/run.sh packaging/kit/time_torch.py \
    tests/kit/check_report.py
